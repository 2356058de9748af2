"""Files as programs save them, each of a kind that is easy to misread."""

from pathlib import Path

import pytest

from council_graph.sources.files import read_files

RIGHT = {
    "capacity.docx": "must handle 10⁶ requests a day.\n\nEach seat costs $40² a month.",
    "depots.docx": "| North | York | 9 | 12 |\n|  | Leeds | 14 | 21 |\n",
    "offer.docx": "made to Larkfield Dairies.\n\nThe fixed fee is $48,500.",
    "amendment.docx": "7. The supplier delivers within ten working days.\n8. Late delivery",
    "budget.xlsx": "Total,(not calculated) {B5=SUM(B2:B4)}\n",
    "pricing.pptx": "Spring test — 19: 412; 29: 355; 39: 268; 49: 137\n",
    "expansion.pptx": "[Slide 2 (hidden)]\n## Rollout\n\n- Open three shops by March",
    "purchase.pdf": "Brindle Pumps\n\nAmount in dollars:     27,400\n\nNeeded by:             14 August\n",
    "newsletter.pdf": "From June the branch will also open at weekends.\n\nThe airport branch will close in April,",
    "renewal.eml": "Subject: Licence renewal\n\nHello,\n\nThe renewal will cost €18,900 a year.",
    "minutes.txt": "The Zürich office moves in June. São Paulo gets €75,000 for its café.\nThe landlord’s reply",
    "churn.ipynb": "churn.plot();\n```\n[Output]\nMean churn: 4.7%\n",
    "refund.diff": "+++ b/shop/refund.py\n@@ -1,4 +1,4 @@\n def refund(order, days):\n-    if days <= 30:\n",
}
WARNED_ABOUT = {"budget.xlsx", "expansion.pptx", "churn.ipynb"}


@pytest.mark.parametrize("piped", [False, True], ids=["named", "piped"])
@pytest.mark.parametrize("name", RIGHT)
def test_a_sample_is_read_rightly(name, piped):
    path = Path(__file__).with_name("samples") / name
    with path.open("rb") as stream:
        reading = read_files(["-" if piped else path], limit=1000, stdin=stream)
    assert RIGHT[name] in reading.texts[0][1]
    assert len(reading.notes) == (name in WARNED_ABOUT)
