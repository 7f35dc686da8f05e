"""Reports pytest's and unittest's cases to cukiln, which chooses the ones to run.

Python imports this module at start-up, since cukiln puts its folder on PYTHONPATH. Events go to
the file `events` in the folder CUKILN_CASES, one JSON object a line.
"""

import os
import sys
import time


class Session:
    """One run of pytest or unittest."""

    @classmethod
    def claim(cls, depth="1"):
        """None inside another session: the tests that a test runs are not the job's."""
        outer = os.environ.get("CUKILN_CASES_DEPTH", "0")
        if "CUKILN_CASES" not in os.environ or outer >= depth:
            return None
        os.environ["CUKILN_CASES_DEPTH"] = depth
        return cls()

    def __init__(self):
        self.folder = os.environ["CUKILN_CASES"]
        self.emptied = os.path.join(self.folder, "emptied")
        self.may_stop = False
        activity = os.environ.get("CUKILN_ACTIVITY")
        self.activity = open(activity, "rb") if activity else None  # noqa: SIM115
        self.observer = None
        self.may_synchronize = True
        self.is_context_lost = False
        # The observer copies this into its records, also in the processes that a case starts.
        os.environ["CUKILN_CASES_PROCESS"] = str(os.getpid())

    def send(self, event, **fields):
        import json

        line = json.dumps(dict(fields, event=event)).encode()
        append(os.path.join(self.folder, "events"), line + b"\n")

    def choose(self, names):
        """The names that cukiln wants run."""
        import json

        token = f"{os.getpid()}-{time.time_ns()}"
        self.send("listed", token=token, names=[plain(name) for name in names])
        answer = os.path.join(self.folder, token)
        while not os.path.exists(answer):
            time.sleep(0.005)
        with open(answer, encoding="utf-8") as file:
            answer = json.load(file)
        self.may_stop = answer["may_stop"]
        wanted = set(answer["names"])
        return {name for name in names if plain(name) in wanted}

    def start(self, name):
        self.send("started", name=plain(name))

    def end(self, name, status, seconds=0.0, message="", output=""):
        # cukiln truncates both, after it has masked secrets.
        message = plain(message.strip().split("\n")[0])
        output = plain(output) if status == "failed" else ""
        self.send(
            "ended",
            name=plain(name),
            status=status,
            seconds=seconds,
            message=message,
            output=output,
        )

    def synchronize_gpu(self):
        """Waits up to 10 s for submitted GPU work, so that a fault is recorded for its own case."""
        if not self.observer:
            try:
                import ctypes

                self.observer = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).cukiln_check_contexts
                self.observer.restype = ctypes.c_bool
            except (ImportError, OSError, AttributeError):  # The observer is not loaded.
                return
        # After a timeout a persistent kernel is running, and would delay every later case.
        self.may_synchronize = self.observer(10_000)

    def report_lost_contexts(self, name):
        """Reports the CUDA contexts that this process or its children lost in the case `name`."""
        if not self.activity:
            return
        if self.may_synchronize:
            self.synchronize_gpu()
        process = str(os.getpid()).encode()
        for line in self.activity.readlines():
            fields = line.split()  # "lost", the error, its process, that process's session
            if fields[:1] == [b"lost"] and fields[3:] == [process]:
                self.send("lost", name=plain(name), error=int(fields[1]))
                self.is_context_lost |= fields[2] == process

    def stop_if_context_lost(self):
        """Returns whether the remaining cases must run in a new process, and tells cukiln so."""
        must_stop = self.may_stop and self.is_context_lost
        if must_stop:
            self.send("stopped")
        return must_stop

    def finish(self):
        os.environ.pop("CUKILN_CASES_DEPTH", None)
        if self.activity:
            self.activity.close()


def append(path, data):
    """In one piece, though other processes append too."""
    if sys.platform != "win32":
        with open(path, "ab", buffering=0) as file:
            file.write(data)
        return
    import _winapi  # Mode "a" seeks and then writes, in two steps.

    append_only, share_all = 4, 7
    handle = _winapi.CreateFile(path, append_only, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        _winapi.WriteFile(handle, data)
    finally:
        _winapi.CloseHandle(handle)


def plain(text):
    """Without lone surrogates, which are not valid in JSON."""
    return text.encode(errors="replace").decode()


class PytestPlugin:
    session = None
    worker = False  # Of pytest-xdist, which collects the cases and leaves reporting to its parent.

    def pytest_sessionstart(self, session):
        self.worker = hasattr(session.config, "workerinput")
        self.session = Session.claim("2" if self.worker else "1")
        self.pytest_session = session
        self.reports = {}
        if self.session and not self.worker:
            report = getattr(session.config.option, "xmlpath", None)
            self.session.send("opened", report=os.path.abspath(report) if report else "")

    def pytest_collection_finish(self, session):
        """Every plugin has had its say on the items, and xdist has not yet passed them on."""
        if not self.session:
            return
        items = session.items
        wanted = self.session.choose([item.nodeid for item in items])
        dropped = [item for item in items if item.nodeid not in wanted]
        if dropped:
            session.config.hook.pytest_deselected(items=dropped)
            items[:] = [item for item in items if item.nodeid in wanted]
            if not items:  # In a file, since a worker's parent must know too.
                open(self.session.emptied, "w").close()

    pytest_collection_finish.pytest_impl = {"tryfirst": True}  # noqa: RUF012

    def pytest_collectreport(self, report):
        if self.session and not self.worker and not report.passed:
            self.end(report.nodeid, [report])

    def pytest_runtest_logstart(self, nodeid):
        if self.session and not self.worker:
            self.session.start(nodeid)

    def pytest_runtest_makereport(self, item, call):
        """Runs in the process of the case, before xdist sends the report to its parent."""
        if self.session and call.when == "teardown":
            self.session.report_lost_contexts(item.nodeid)

    pytest_runtest_makereport.pytest_impl = {"tryfirst": True}  # noqa: RUF012

    def pytest_runtest_logreport(self, report):
        if not self.session or self.worker:
            return
        self.reports.setdefault(report.nodeid, []).append(report)
        if report.when in ("setup", "call"):
            return
        self.end(report.nodeid, self.reports.pop(report.nodeid))
        if self.session.stop_if_context_lost():
            del self.pytest_session.items[:]

    def pytest_sessionfinish(self, session):
        if not self.session:
            return
        if not self.worker:
            if os.path.exists(self.session.emptied):
                os.remove(self.session.emptied)
                if session.exitstatus == 5:  # "No tests collected" was cukiln's doing.
                    session.exitstatus = 0
            self.session.send("closed", status=int(session.exitstatus))
        self.session.finish()

    def end(self, name, reports):
        seconds = sum(getattr(report, "duration", 0) for report in reports)
        failed = [report for report in reports if report.failed]
        skipped = [r for r in reports if r.skipped and not hasattr(r, "context")]  # Not subtests.
        if failed:
            crash = getattr(failed[0].longrepr, "reprcrash", None)
            parts = [report.longreprtext for report in failed]
            parts += [text for _, text in reports[-1].sections]
            message = crash.message if crash else "failed"
            self.session.end(name, "failed", seconds, message, "\n".join(parts))
        elif skipped:
            detail = skipped[0].longrepr
            reason = detail[2] if isinstance(detail, (tuple, list)) else "expected to fail"
            self.session.end(name, "skipped", seconds, reason)
        elif any(report.when == "call" for report in reports):
            self.session.end(name, "passed", seconds)
        else:  # As with --setup-only.
            self.session.end(name, "skipped", seconds, "it was not called")


def extend_pytest(module):
    initialise = module.PytestPluginManager.__init__

    def with_plugin(manager, *args, **kwargs):
        initialise(manager, *args, **kwargs)
        manager.register(PytestPlugin(), "cukiln")  # First, so that its hooks run after others'.

    module.PytestPluginManager.__init__ = with_plugin


def cases_in(suite):
    if not hasattr(suite, "__iter__"):
        return [suite]
    return [case for part in suite for case in cases_in(part)]


def watch_result(result, session):
    """Reports what a unittest result is told, and leaves it to work as before."""
    running = {}

    def after(method, action):
        original = getattr(result, method)

        def both(*args):
            original(*args)
            action(*args)

        setattr(result, method, both)

    def note(test, status, message, output=""):
        if not running:  # In setUpClass or the like.
            session.end(test.id(), status, 0.0, message, output)
        elif status == "failed" or (running["status"] == "passed" and test is running["test"]):
            running.update(status=status, message=message, output=running["output"] + output)

    def fail(test, error):
        import traceback

        if error:
            output = "".join(traceback.format_exception(*error))
            note(test, "failed", f"{error[0].__name__}: {error[1]}", output)

    def start(test):
        running.update(test=test, status="passed", message="", output="", since=time.monotonic())
        session.start(test.id())

    def stop(test):
        if running:
            session.report_lost_contexts(test.id())
            seconds = time.monotonic() - running["since"]
            session.end(
                test.id(), running["status"], seconds, running["message"], running["output"]
            )
            running.clear()
        if session.stop_if_context_lost():
            result.stop()

    after("startTest", start)
    after("stopTest", stop)
    after("addError", fail)
    after("addFailure", fail)
    after("addSubTest", lambda test, _, error: fail(test, error))
    after("addSkip", lambda test, reason: note(test, "skipped", str(reason)))
    after("addExpectedFailure", lambda test, _: note(test, "skipped", "expected to fail"))
    after("addUnexpectedSuccess", lambda test: note(test, "failed", "passed, but should fail"))
    return result


def extend_unittest(module):
    run = module.TextTestRunner.run

    def run_chosen(runner, suite):
        session = Session.claim()
        if not session:
            return run(runner, suite)
        import unittest

        session.send("opened", report="")
        cases = cases_in(suite)
        wanted = session.choose([case.id() for case in cases])
        chosen = [case for case in cases if case.id() in wanted]
        if len(chosen) < len(cases):
            suite = unittest.TestSuite(chosen)
        emptied = bool(cases) and not chosen
        del cases, chosen  # A suite frees each case after it has run, and its GPU memory with it.
        make_result = runner._makeResult
        runner._makeResult = lambda: watch_result(make_result(), session)
        try:
            result = run(runner, suite)
        finally:
            del runner._makeResult
            session.finish()
        if emptied:  # Since 3.12, a run of no tests exits with 5. That was cukiln's doing.
            result.testsRun = 1
        session.send("closed", status=0 if result.wasSuccessful() else 1)
        return result

    module.TextTestRunner.run = run_chosen


class Finder:
    """Extends a module once it has been imported, so that other programs start no slower."""

    def __init__(self):
        self.waiting = {"_pytest.config": extend_pytest, "unittest.runner": extend_unittest}

    def find_spec(self, name, path, target=None):
        extend = self.waiting.pop(name, None)
        if not extend:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_extend(module):
                execute(module)
                if module.__name__ == name:
                    extend(module)

            spec.loader.exec_module = execute_and_extend
        return spec


def run_hidden_sitecustomize():
    """Runs the module of the same name that this one stands in front of, if there is one."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        import importlib.util

        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


for folder in reversed(os.environ.get("CUKILN_DLL_PATH", "").split(os.pathsep)):
    if os.path.isdir(folder):
        os.add_dll_directory(os.path.abspath(folder))
sys.meta_path.insert(0, Finder())
run_hidden_sitecustomize()
