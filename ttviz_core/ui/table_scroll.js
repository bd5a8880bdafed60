// A table is drawn anew after a click on it. Here the new one is scrolled as the old one was, or to the top after a sort.
if (!window.hasTableScroll) {
  window.hasTableScroll = true;
  const HEADING_PIXELS = 35;
  let clicked = null;

  const remember = (event) => {
    const table = event.target.closest?.('[class*="st-key-table_"]');
    const scroller = table?.querySelector(".dvn-scroller");
    if (!scroller) {
      clicked = null;
      return;
    }
    const key = [...table.classList].find((name) => name.startsWith("st-key-table_"));
    const isRow = event.clientY - scroller.getBoundingClientRect().top > HEADING_PIXELS;
    clicked = { scroller, stem: key.replace(/\d+$/, ""), left: scroller.scrollLeft, top: isRow ? scroller.scrollTop : 0 };
  };
  addEventListener("pointerdown", remember, true);

  new MutationObserver(() => {
    const scroller = clicked && document.querySelector(`[class*="${clicked.stem}"] .dvn-scroller`);
    if (scroller && scroller !== clicked.scroller) {
      const { left, top } = clicked;
      clicked = null;
      // The grid has its full size only after its first drawing.
      requestAnimationFrame(() => requestAnimationFrame(() => scroller.scrollTo(left, top)));
    }
  }).observe(document.body, { childList: true, subtree: true });
}
