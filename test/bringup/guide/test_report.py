from robot_io.bringup.guide.folder import Folder
from robot_io.bringup.guide.report import save_report
from robot_io.bringup.guide.steps import Journal

PLUGGED_IN = "extends: so101\ndevices: {arm: {hardware: {port: /dev/null/arm}}, wrist: null}"


def test_a_devices_or_a_users_text_stays_text(write, tmp_path):
    text = "<img src=x onerror=alert(1)>"
    folder = Folder(tmp_path / "out", write("a.yaml", PLUGGED_IN), text, "hardware")
    folder.set(["name"], text, text, [])
    journal = Journal({}, lambda step: None)
    journal.not_checked.append(text)
    with journal.step(text) as step:
        step.problems.append(text)
        step.notes.append(text)
        step.measured.append({text: text})
    save_report(folder, text, journal)
    folder.close()
    page = (tmp_path / "out/report.html").read_text()
    assert "<img" not in page and page.count("&lt;img") == 11
