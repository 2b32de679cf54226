import csv

from crypsis.common.tables import write_csv


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\tx"]
    write_csv(tmp_path / "t.csv", ["cell"], [[cell] for cell in [*risky, "moth-1", -1.5]])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["cell"] for row in csv.DictReader(file)] == [*(f"'{cell}" for cell in risky), "moth-1", "-1.5"]
