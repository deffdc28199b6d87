"""Random actions in the real window; and, run as a program, killing it in the middle of them."""

import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from viewer.findings.store import STORE_NAME, Store
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect


def edit_at_random(session, chance):
    def draw():
        session.select(None)
        rect = Rect(chance.randrange(12), chance.randrange(10), chance.randint(4, 12), chance.randint(4, 12))
        session.set_draft(Mark(chance.choice(["opacity", "nodule", "ellipse"]), rect))
        session.commit_draft()

    chance.choice(
        [
            *[draw] * 3,
            lambda: session.nudge(chance.randint(-1, 1), chance.randint(-1, 1), chance.random() < 0.5),
            lambda: session.set_label(chance.choice(["a", "ab", "肺", ""])),
            lambda: session.set_note("note " * chance.randrange(2000)),
            lambda: session.select_next(1),
            lambda: session.step(chance.choice([-1, 1])),
            session.switch_kind,
            session.delete_selected,
            session.undo,
            session.redo,
        ]
    )()


def digests(findings):
    return {finding.id: hash(finding.content) for finding in findings}


def _edit_until_killed(scan, seed, log):
    """Logs each change as it goes to the store, and the findings each time that they are shown."""
    from benchmarks.window import wait_until
    from viewer.ui.application import create_application
    from viewer.ui.main_window import MainWindow
    from viewer.ui.read.analyst import Analyst

    # It stores nothing, and would take a second of every start.
    Analyst.start = lambda _: None
    application, window = create_application(), MainWindow()
    window.show()
    window.open_paths([scan])
    session, apply = window.read.session, window.store.apply
    wait_until(application, lambda: session.is_whole)

    def tell(kind, content):
        os.write(log, f"{json.dumps([kind, content])}\n".encode())

    def announced(changes):
        changes = list(changes)
        tell("saving", {(after or before).id: after and hash(after.content) for before, after in changes})
        return apply(changes)

    window.store.apply = announced
    session.findings_changed.connect(lambda: tell("shown", digests(session.findings)))
    tell("shown", digests(session.findings))
    chance = random.Random(seed)
    while True:
        edit_at_random(session, chance)
        application.processEvents()


def kill_repeatedly(scan, home, count):
    """Forks, so that the imports are paid once. Only for a process that has not started Qt."""
    import viewer.ui.application  # noqa: F401

    os.environ |= {"GROUNDGLASS_HOME": str(home), "QT_QPA_PLATFORM": "offscreen"}
    outcomes, log = Counter(), home.with_name("log")
    for seed in range(count):
        log.write_text("")
        if not (child := os.fork()):
            _edit_until_killed(scan, seed, os.open(log, os.O_WRONLY))
        while not log.stat().st_size:
            assert not os.waitpid(child, os.WNOHANG)[0], "the window did not start"
            time.sleep(0.005)
        time.sleep(random.Random(seed).uniform(0, 0.15))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        entries = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
        shown = next((content for kind, content in reversed(entries) if kind == "shown"), None)
        pending = entries[-1][1] if entries and entries[-1][0] == "saving" else {}
        store = Store(home / STORE_NAME)
        found = digests(store.everything())
        store.close()
        whole = shown is None or found in (
            shown,
            {k: v for k, v in (shown | pending).items() if v is not None},
        )
        outcomes.update({"kills": 1, "lost": not whole, "during a save": bool(pending)})
        outcomes["changes"] += sum(kind == "saving" for kind, _ in entries)
    return outcomes


if __name__ == "__main__":
    print(json.dumps(kill_repeatedly(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
