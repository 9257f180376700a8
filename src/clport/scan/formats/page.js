// Adds a search and a count to the filters, which the style alone applies.
const form = document.forms[0];
const files = [...document.querySelectorAll(".file")].map((file) => ({
  file,
  wasOpen: file.open,
  path: file.querySelector(".name").textContent.toLowerCase(),
  items: [...file.querySelectorAll(".item")].map((item) => ({ item, text: item.textContent.toLowerCase() })),
}));

function filter() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const tags = [form.elements.verdict, form.elements.cause].map((choice) => choice?.value).filter(Boolean);
  const isFiltered = words.length + tags.length > 0;
  let shown = 0;
  for (const { file, wasOpen, path, items } of files) {
    for (const { item, text } of items) {
      const hasWords = words.every((word) => path.includes(word) || text.includes(word));
      item.hidden = !hasWords || !tags.every((tag) => item.classList.contains(tag));
      shown += !item.hidden && item.classList.contains("kernel");
    }
    file.hidden = items.every(({ item }) => item.hidden);
    file.open = !file.hidden && (isFiltered || wasOpen);
  }
  form.elements.shown.value = `${shown} of ${document.querySelectorAll(".kernel").length} kernels`;
  document.getElementById("nothing").hidden = files.some(({ file }) => !file.hidden) || !isFiltered;
}

for (const each of document.querySelectorAll(".scripted")) each.hidden = false;
form.addEventListener("input", filter);
for (const label of document.querySelectorAll(".cause label")) {
  label.addEventListener("pointerup", () => setTimeout(() => document.querySelector(".top").scrollIntoView({ block: "center" })));
}
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
filter();
