"""An open page whose forms can be sent at any later time, with all that a browser would send."""

from html.parser import HTMLParser
from urllib.parse import urljoin


class Tab(HTMLParser):
    def __init__(self, client, url=None, response=None):
        super().__init__()
        response = response or client.get(url, follow=True)
        query = response.request["QUERY_STRING"]
        self.url = response.request["PATH_INFO"] + (f"?{query}" if query else "")
        self.client, self.text = client, response.text
        self._forms, self._controls, self._form, self._open = {}, [], None, None
        self.feed(self.text)

    def press(self, label, follow=True, **typed):
        url, data = self.form(label, **typed)
        return self.client.post(url, data, follow=follow)

    def form(self, label, **typed):
        """The address and the fields that the button with this label sends."""
        [button, *_] = [c for c in self._controls if c["tag"] == "button" and c["text"] == label]
        data = {button["name"]: [button.get("value", "")]} if "name" in button else {}
        for one in self._controls:
            is_off = one.get("type") in ("checkbox", "radio") and "checked" not in one
            is_field = one["tag"] != "button" and "name" in one and one.get("type") != "file"
            if one["form"] == button["form"] and is_field and not (is_off or "disabled" in one):
                empty = "on" if "checked" in one else one["text"].replace("\n", "\r\n")
                data.setdefault(one["name"], []).append(one.get("value", empty))
        return urljoin(self.url, self._forms[button["form"]].get("action", "")), data | typed

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "form":
            self._form = own.get("id", len(self._forms))
            self._forms[self._form] = own
        elif tag in ("input", "button", "textarea", "select"):
            self._controls.append({"form": self._form, "tag": tag, "text": ""} | own)
            self._open = self._controls[-1] if tag in ("button", "textarea") else None
        elif tag == "option" and ("selected" in own or "value" not in self._controls[-1]):
            self._controls[-1]["value"] = own["value"]

    def handle_data(self, data):
        if self._open:
            self._open["text"] += data

    def handle_endtag(self, tag):
        if tag in ("button", "textarea"):
            self._open["text"], self._open = self._open["text"].strip(), None
