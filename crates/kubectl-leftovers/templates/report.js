const [text, confidence, rule, shown] = ["text", "confidence", "rule", "shown"].map(id => document.getElementById(id));

function filter() {
  const words = text.value.toLowerCase();
  for (const finding of document.querySelectorAll("details")) {
    finding.hidden = !finding.textContent.toLowerCase().includes(words)
      || !["", finding.dataset.confidence].includes(confidence.value)
      || !["", finding.dataset.rule].includes(rule.value);
  }
  for (const group of document.querySelectorAll("section")) {
    group.hidden = !group.querySelector("details:not([hidden])");
  }
  shown.value = `${document.querySelectorAll("details:not([hidden])").length} shown`;
}

if (text) {
  document.addEventListener("input", filter);
  filter();
}
