"""Headless Chromium, driven with the DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess

from harness import MIB, PATIENCE

PROGRAMS = ["chromium-headless-shell", "google-chrome", "chromium"]
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    # Its sandbox starts neither as root nor in most containers, and it is shown only the tests'
    # own pages.
    "--no-sandbox",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--hide-scrollbars",
]


def find():
    """The path of a browser, or None."""
    chosen = os.environ.get("KERNSEAL_CHROMIUM")
    if chosen:
        return chosen

    for name in PROGRAMS:
        path = shutil.which(name)
        # A snap has a /tmp of its own, and would not see the tests' files.
        if path and not path.startswith("/snap/"):
            return path
    return None


class Browser:
    """One tab, whose log and profile are in `folder`. Whoever makes it must `close` it.

    It ignores a page's Content-Security-Policy, so that the policy cannot hide a failure to escape.
    An error in the browser, or its silence, fails an assertion. It is not thread-safe.
    """

    def __init__(self, program, folder):
        self.log = folder / "log"
        self.unread = b""
        self.last_id = 0
        self.events = []
        self.session = {}

        # Chromium reads descriptor 3 and writes 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        profile = folder / "profile"
        command = [*redirect, program, *OPTIONS, f"--user-data-dir={profile}", "about:blank"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )

        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.call("Page.enable")
        self.call("Network.enable")
        self.call("Page.setBypassCSP", enabled=True)

    def close(self):
        """It ends when its pipe does."""
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def receive(self):
        """The next message. If it is an event, it is also kept for `seen`."""
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
            more = os.read(self.process.stdout.fileno(), MIB) if ready else b""
            assert more, f"the browser does not answer: {self.log.read_text()}"
            self.unread += more

        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        """Calls a method of the protocol, and waits for its result."""
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()

        reply = self.receive()
        while reply.get("id") != self.last_id:
            reply = self.receive()

        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        """The parameters of each event of this name since `open`."""
        return [event["params"] for event in self.events if event["method"] == method]

    def resize(self, width, scheme="light"):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)

        colours = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[colours])

    def open(self, url):
        """Returns once the page has loaded."""
        self.events.clear()
        assert not self.call("Page.navigate", url=url).get("errorText")
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def requests(self):
        """The URLs that were asked for since `open`."""
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression="e.innerText"):
        """The expression's value for each element `e` that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map(e => {expression})")

    def screenshot(self):
        """The whole page, as PNG."""
        clip = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(image["data"])
