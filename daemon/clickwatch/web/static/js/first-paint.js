// Not a module, so that it runs before the first paint: a white flash would spoil a lookout's night vision.
function applyTheme() {
  const chosen = localStorage.getItem("theme") ?? "auto";
  const automatic = matchMedia("(prefers-color-scheme: dark)").matches ? "dusk" : "day";
  document.documentElement.dataset.theme = chosen === "auto" ? automatic : chosen;
}
applyTheme();
