"""A page of the app, as its tests drive it.

Playwright waits for an element before it clicks or fills it, but never for the app's reply. A key press, a
count or a read does not wait at all. So each step here ends only once the page has shown its effect.
"""

from contextlib import contextmanager

LAPTOP = 1366, 768
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def tool(name, description="", required=(), **properties):
    """A property is a schema, or the name of a type."""
    schemas = {key: {"type": each} if isinstance(each, str) else each for key, each in properties.items()}
    schema = {"type": "object", "properties": schemas, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


class Tab:
    def __init__(self, page):
        from playwright.sync_api import expect

        self.page, self.frames, self.faults, self.urls = page, [], [], []
        self.expect = lambda selector: expect(
            page.locator(selector) if isinstance(selector, str) else selector
        )
        page.on("websocket", lambda socket: socket.on("framereceived", lambda text: self.frames.append(text)))
        page.on("request", lambda request: self.urls.append(request.url))
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))

    # Finding

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def in_dialog(self, name):
        return self.page.locator("dialog").get_by_role("button", name=name, exact=True)

    def switch(self, name):
        return self.page.get_by_role("switch", name=name)

    def server(self, name):
        return self.page.locator(".server", has=self.page.get_by_text(name, exact=True))

    def tool(self, name):
        return self.page.locator("button.tool", has=self.page.locator("code").get_by_text(name, exact=True))

    def field(self, name):
        field = self.page.locator(".field", has=self.page.locator("code").get_by_text(name, exact=True))
        return field.locator("textarea, input, select")

    # Waiting

    def wait_until_drawn(self):
        self.page.locator(".server").first.wait_for(state="attached")

    def wait_until_idle(self):
        """It proves that a request is over only after the page has shown some part of that request."""
        self.expect("#stop").to_have_js_property("hidden", True)  # also while the chat is out of view

    # Holding back the app's messages

    @contextmanager
    def holding_replies(self):
        self.page.evaluate("delays.held = []")
        try:
            yield
        finally:
            self.page.evaluate("delays.release()")

    def wait_until_held(self, text):
        self.page.wait_for_function("text => delays.held.some(({ data }) => data.includes(text))", arg=text)

    # Acting

    def reload(self):
        self.page.reload()
        self.wait_until_drawn()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.wait_for_function(f"() => innerWidth === {width} && innerHeight === {height}")

    def send(self, text):
        self.wait_until_idle()
        before = self.page.locator(".asked").count()
        self.page.locator("#message").fill(text)
        self.page.locator("#message").press("Enter")
        self.expect(".asked").to_have_count(before + 1)

    def ask(self, text=None, click=None):
        """Send a message or press a button, and wait for the end of the answer."""
        if text:
            self.wait_until_idle()
        before = self.page.locator(".budget").count()
        self.send(text) if text else self.button(click).click()
        self.expect(".budget").to_have_count(before + 1)
        self.wait_until_idle()

    def flip(self, name):
        """Every switch changes the tool list, and so draws a line."""
        before = self.page.locator(".divider").count()
        self.switch(name).click()
        self.expect(".divider").to_have_count(before + 1)

    def start(self, name):
        self.button(f"Start {name}").click()
        self.expect(self.server(name).locator(".state")).to_have_text("up")

    def sign_in(self, name):
        with self.page.context.expect_page():
            self.button(f"Sign in: {name}").click()
        self.page.bring_to_front()  # a tab in the background is drawn once a second

    def show_list(self, kind):
        button = self.page.locator("#kinds").get_by_role("button", name=kind)
        button.click()
        self.expect(button).to_have_attribute("aria-pressed", "true")

    def open_entry(self, name, kind="Tools", server=None):
        self.show_list(kind)
        self.page.locator("#filter").fill(name)
        self.expect(self.tool(name)).to_be_visible()
        self.expect("#tools").to_have_attribute("aria-busy", "false")  # the host's ranking draws it again
        self.tool(name).click()
        self.expect("#tool").to_be_visible()
        if server:
            self.field("server_id").select_option(server)

    def fill_in(self, **texts):
        for name, text in texts.items():
            self.field(name).fill(str(text))

    def open_wire(self):
        self.wait_until_idle()
        self.button("The wire").click()
        for turn in self.page.locator(".turn").all():
            turn.locator("summary").click()
            self.expect(turn.locator("pre").first).to_be_visible()  # which moves the turns below it

    def replay(self, title):
        self.button("Saved").click()
        self.button(f"Replay: {title}").click()
        self.expect("#next").to_be_focused()
