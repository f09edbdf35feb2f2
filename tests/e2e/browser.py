"""Headless Chromium, driven with the DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess

from harness import PATIENCE

PROGRAMS = ["chromium-headless-shell", "google-chrome", "chromium"]
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    # Its sandbox starts neither as root nor in most containers, and it is shown only the tests' own pages.
    "--no-sandbox",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--hide-scrollbars",
]


def find():
    """The path of a browser, or None. A snap has a /tmp of its own, and would not see the tests' files."""
    paths = [path for path in map(shutil.which, PROGRAMS) if path and not path.startswith("/snap/")]
    return os.environ.get("KERNSEAL_CHROMIUM") or next(iter(paths), None)


class Browser:
    """One tab. It ignores a page's Content-Security-Policy, so that the policy cannot hide a failure to escape."""

    def __init__(self, program, folder):
        self.log = folder / "log"
        # Chromium reads descriptor 3 and writes 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [
                    *redirect,
                    program,
                    *OPTIONS,
                    f"--user-data-dir={folder / 'profile'}",
                    "about:blank",
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.unread = b""
        self.count = 0
        self.events = []
        self.session = {}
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
        while b"\0" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            more = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            assert more, f"the browser does not answer: {self.log.read_text()}"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.count += 1
        request = {"id": self.count, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def resize(self, width, scheme="light"):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )

    def open(self, url):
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
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"
        )

    def screenshot(self):
        """The whole page, as PNG."""
        clip = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        return base64.b64decode(
            self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"]
        )
