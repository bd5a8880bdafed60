// Shows HTML that the server has escaped. A plain click on a link moves within the app, with no new page load.
export default function ({ data, parentElement, setTriggerValue }) {
  const model = parentElement.querySelector(".model");
  model.innerHTML = data;
  model.onclick = (event) => {
    const link = event.target.closest("a[href]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      setTriggerValue("follow", link.getAttribute("href"));
    }
  };
}
