// Scrolls the sidebar to the current page, and labels whatever scrolls sideways.
(() => {
  const SCROLLABLE = "main :is(div.sourceCode, pre, table, .cell-output-display, math[display='block'])";
  const TOLERANCE_PIXELS = 2;
  const MIN_PHONE_FIGURE_SCALE = 0.75;

  const scrollSidebarToCurrentPage = () => {
    const sidebar = document.getElementById("quarto-sidebar");
    const link = sidebar?.querySelector("a.active");
    if (!link) return;
    const offset = link.getBoundingClientRect().top - sidebar.getBoundingClientRect().top;
    sidebar.scrollTop += offset - sidebar.clientHeight / 2;
  };

  // On a phone, the style sheet keeps a figure at least this wide, so that its text can be read.
  const setMinimumFigureWidth = (image) => {
    const width = Number(image.getAttribute("width")) || image.naturalWidth;
    image.style.setProperty("--legible-width", `${Math.round(width * MIN_PHONE_FIGURE_SCALE)}px`);
  };

  const updateScrollHint = (element) => {
    const canScroll = getComputedStyle(element).overflowX !== "visible";
    const overflows = canScroll && element.scrollWidth > element.clientWidth + TOLERANCE_PIXELS;
    const previous = element.previousElementSibling;
    const hint = previous?.classList.contains("scroll-hint") ? previous : null;
    if (overflows && !hint) {
      element.insertAdjacentHTML("beforebegin", '<div class="scroll-hint" aria-hidden="true">scroll →</div>');
    } else if (!overflows) {
      hint?.remove();
    }
  };

  window.addEventListener("load", () => {
    scrollSidebarToCurrentPage();
    document.getElementById("quarto-sidebar")?.addEventListener("shown.bs.collapse", (event) => {
      if (event.target.id === "quarto-sidebar") scrollSidebarToCurrentPage();
    });
    document.querySelectorAll("main .cell-output-display img").forEach(setMinimumFigureWidth);
    const observer = new ResizeObserver((entries) => {
      requestAnimationFrame(() => entries.forEach((entry) => updateScrollHint(entry.target)));
    });
    document.querySelectorAll(SCROLLABLE).forEach((element) => observer.observe(element));
  });
})();
