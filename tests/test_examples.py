"""The examples run, on fewer rows and folds than they take by default."""

import pytest

from examples import anomalies, benchmark_for_a_paper, measured_elsewhere, rare_fraud


def test_rare_fraud_is_ranked_far_above_its_base_rate(capsys):
    result = rare_fraud.main(4000, feature_map="iqp", n_features=4, max_rows=300)
    assert result.summary.quantum_score > 0.1
    assert "chance_of_fraud" in capsys.readouterr().out


def test_anomalies_are_found_without_labels():
    assert min(anomalies.main().values()) > 0.85


def test_a_gram_matrix_from_elsewhere_wins_on_data_that_suits_it():
    assert measured_elsewhere.main(100, repeats=1).verdict == "quantum_better"


@pytest.mark.usefixtures("_lean_studies")
def test_a_new_map_is_benchmarked(tmp_path):
    tables = benchmark_for_a_paper.load_tables()
    small = {name: [part[::3] for part in tables[name]] for name in ("iris", "moons")}
    result = benchmark_for_a_paper.main(small, tmp_path, cv=2)
    assert "Ladder" in (tmp_path / "table.tex").read_text()
    assert set(result.table["table"]) == {"iris", "moons"}
