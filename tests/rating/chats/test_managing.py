"""Setting a study with chats up, and its assistants."""

from django.apps import apps

from frameworks.llm.assistants import shipped_prompt
from frameworks.models import Assistant, Study
from tests import make
from tests.llm.endpoint import error
from tests.tabs import Tab

CEDAR = ("assistant", "cedar", "--study", "talk", "--endpoint", "local")


def test_new_study_leads_through_assistants_limits_and_participants(frameworks, endpoint, manager):
    def then(response):
        return Tab(manager, response=response)

    page = Tab(manager, "/admin/new-study/")
    page = then(page.press("Create study", name="Talk", framework="sense7", chats="true"))
    page = then(page.press("Add an assistant", help_resources="Call **116 123**", most_chats=3))
    page = then(page.press("Save", name="warm", model="m", wording="empathic"))
    assert "cannot be more than the most" in page.press("Save and continue", least_chats=4).text
    page = then(then(page.press("Save and continue")).press("Save and continue"))
    page = then(page.press("Make invitation links", names="ana"))
    assert "Ready for rating" in page.press("Continue").text

    study = Study.objects.get()
    assert (study.chat_settings.help_resources, study.chat_settings.most_chats) == (
        "Call **116 123**",
        3,
    )
    assert study.assistants.get().prompt == shipped_prompt("empathic")
    assert study.raters.get().is_chat_participant
    assert study.questionnaires.count() == 4


def test_an_assistant_is_fixed_once_used(study, write, manager):
    make.command(*CEDAR, "--model", "other", "--prompt", write("\ufeffBe brief.\r\n"))
    cedar = Assistant.objects.get(name="cedar")
    assert (cedar.model, cedar.prompt) == ("other", "Be brief.")
    page = Tab(manager, f"/admin/studies/talk/assistants/{cedar.pk}/")
    cedar.allocations.create(rater=study.raters.create(name="ana", kind="self"), number=1)

    assert "its model cannot change" in make.refusal(*CEDAR, "--model", "third")
    assert "is in use" in page.press("Delete").text
    page.press("Save", model="third", max_tokens=50)
    cedar.refresh_from_db()
    assert (cedar.model, cedar.prompt, cedar.max_tokens) == ("other", "Be brief.", 50)


def test_two_assistants_cannot_be_one_group_in_the_results(study):
    said = make.refusal("assistant", "Cedar.", *CEDAR[2:], "--model", "m")
    assert "already has an assistant cedar" in said


def test_the_browser_chooses_only_among_the_operators_endpoints(study, manager):
    page = Tab(manager, "/admin/studies/talk/assistants/new/")
    page.press("Save", name="x", model="m", endpoint="http://127.0.0.1:1/v1")
    assert Assistant.objects.count() == 2


def test_a_manager_tries_an_assistant_and_nothing_is_stored(study, endpoint, manager):
    def rows():
        return {table: list(table._base_manager.values()) for table in apps.get_models()}

    before, url = rows(), f"/admin/studies/talk/assistants/{Assistant.objects.first().pk}/try/"
    page = Tab(manager, response=Tab(manager, url).press("Send", message="One"))
    page = Tab(manager, response=page.press("Send", message="Two"))
    assert page.text.count("That sounds hard.</p>") == 2
    said = [one["content"] for one in endpoint.requests[-1].body["messages"][1:]]
    assert said == ["One", "That sounds hard.", "Two"]
    endpoint.behave = lambda _: error(404, "No such model")
    failed = page.press("Send", message="Three").text
    assert "No such model" in failed
    assert "Three</textarea>" in failed
    assert rows() == before
