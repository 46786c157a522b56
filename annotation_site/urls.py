"""The routes of raters' pages. The admin's are in frameworks/admin/site.py."""

from django.contrib.auth import views as auth
from django.urls import include, path
from django.views.i18n import set_language

from frameworks.accounts import views as accounts
from frameworks.admin.site import site
from frameworks.hosting.health import healthz
from frameworks.rating import discussion, questionnaire_page, rating_page
from frameworks.rating import views as rating
from frameworks.rating.chats import views as chats
from frameworks.rating.crowd import views as crowd

handler404 = rating.not_found

_chat = [
    path("", chats.chat, name="chat"),
    path("review/", chats.review, name="review_chat"),
    path("<int:position>/events", chats.reply_events, name="reply_events"),
    path("<int:position>/report/", chats.report, name="report_reply"),
]
urlpatterns = [
    path("", rating.home, name="home"),
    path("rate/<slug:slug>/", rating.resume, name="resume"),
    path("rate/<slug:slug>/guidelines/", rating.guidelines, name="guidelines"),
    path("rate/<slug:slug>/changes/", rating.changes, name="changes"),
    path("rate/<slug:slug>/discussions/", discussion.index, name="discussions"),
    path("rate/<slug:slug>/discussions/<int:pk>/", discussion.detail, name="discussion"),
    path("rate/<slug:slug>/progress/", rating.progress, name="progress"),
    path("rate/<slug:slug>/<int:number>/", rating_page.rate, name="rate"),
    path("rate/<slug:slug>/consent/", rating.consent, name="consent"),
    path("rate/<slug:slug>/withdraw/", rating.withdraw, name="withdraw"),
    path("rate/<slug:slug>/questions/", questionnaire_page.questions, name="questions"),
    path("rate/<slug:slug>/chats/", chats.index, name="chats"),
    path("rate/<slug:slug>/chats/<int:number>/", include(_chat)),
    path("rate/<slug:slug>/finish/", crowd.finish, name="finish"),
    path("crowd/<slug:token>/", crowd.enter, name="crowd"),
    path("join/<slug:token>/", accounts.join, name="join"),
    path("sign-in/", crowd.SignIn.as_view(), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("language/", set_language, name="language"),
    path("healthz", healthz, name="healthz"),
    path("admin/", site.urls),
]
