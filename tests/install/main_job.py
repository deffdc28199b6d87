"""Run by an installed Python: opens a scan as the command does, draws a rectangle, and prints what came of it.

Any use of a socket by Python is refused and reported.
"""

import json
import os
import sys
import time

network = []


def refuse_network(event, arguments):
    # ONNX Runtime reports to its maker from native code, some seconds later, unless this is set first.
    telemetry = event == "import" and arguments[0] == "onnxruntime" and not os.getenv("ORT_DISABLE_TELEMETRY")
    if telemetry or (event.startswith("socket.") and event != "socket.gethostname"):
        network.append("ONNX Runtime's telemetry" if telemetry else event)
        raise PermissionError(network[-1])


sys.addaudithook(refuse_network)


def read_in_place_of_the_event_loop(application):
    from PySide6.QtCore import QPointF, Qt
    from PySide6.QtTest import QTest

    import viewer
    from viewer.folders import resources
    from viewer.ui.main_window import MainWindow

    (window,) = (each for each in application.topLevelWidgets() if isinstance(each, MainWindow))

    def settle():
        application.processEvents()
        while window.tasks.busy:
            time.sleep(0.01)
            application.processEvents()

    window.showNormal()
    window.resize(1366, 740)
    settle()
    viewport, (x, y, width, height) = window.read.viewport, json.loads(sys.argv[2])
    start, end = (
        viewport.camera.transform.map(QPointF(*at)).toPoint() for at in ((x, y), (x + width, y + height))
    )
    QTest.mousePress(viewport, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier, start)
    QTest.mouseMove(viewport, end)
    QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, end)
    settle()
    model = window.read.analyst.model
    outcome = {
        "package": viewer.__file__,
        "resources": str(resources()),
        "model": model and model.card.wording.name,
        "has_icon": not window.windowIcon().pixmap(32).isNull(),
        "findings": [finding.rect for finding in window.store.everything()],
        "errors": [notice.text for notice in window.notices.notices if notice.severe],
        "network": network,
    }
    print(json.dumps(outcome))
    window.close()
    return 0


if __name__ == "__main__":
    from PySide6.QtWidgets import QApplication

    from viewer.cli.main import groundglass

    QApplication.exec = read_in_place_of_the_event_loop
    groundglass([sys.argv[1]])
