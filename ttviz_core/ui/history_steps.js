// Streamlit adds a history entry for each change that the server makes to the address, and one click often makes
// several. Here they share one entry, so that Back undoes one click.
if (!window.hasHistorySteps) {
  window.hasHistorySteps = true;
  let isNewStep = false;
  for (const type of ["pointerdown", "keydown", "click"]) {
    addEventListener(type, () => (isNewStep = true), true);
  }
  addEventListener("popstate", () => (isNewStep = false));

  const push = history.pushState.bind(history);
  history.pushState = (state, title, address) => {
    const url = new URL(address, location.href);
    if (isNewStep && url.href !== location.href) {
      isNewStep = false;
      push(state, title, url);
    } else {
      history.replaceState(state, title, url);
    }
  };
}
