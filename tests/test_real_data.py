"""Floors on real data, some points under what is measured. They are skipped where the data is absent."""

import qabot


def test_a_bilstm_learns_real_customers_questions(shared_data, tmp_path):
    folder = shared_data / "faq-suite" / "bank10"
    bot = qabot.train(folder / "faq.csv", "maxpool", tmp_path / "run")
    systems = qabot.evaluate(bot.folder, folder / "asked.csv").systems
    assert systems["encoder"]["accuracy@1"] >= 0.68
    assert systems["hybrid"]["accuracy@1"] >= 0.76
