import subprocess
import sys
import threading
import weakref


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_is_collected_on_the_window_s_thread_alone(user):
    collectors, kept = [], []

    def litter():
        weakref.finalize(Cycle(), lambda: collectors.append(threading.current_thread()))
        kept.extend([] for _ in range(50_000))

    thread = threading.Thread(target=litter)
    thread.start()
    thread.join()
    user.wait(lambda: collectors)
    assert collectors == [threading.main_thread()]


def test_what_loads_in_the_background_needs_no_qt():
    modules = ", ".join(f"fairdesk.actions.{n}" for n in ("guiding", "mitigating", "reporting"))
    check = f"import sys, {modules}; assert 'PySide6' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
