// Times arrive in UTC and are shown in the reader's zone.
// Not in the browser's own style, which would differ from the dates that the server writes.
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const twoDigits = (number) => String(number).padStart(2, "0");
const written = (at) =>
  `${at.getDate()} ${MONTHS[at.getMonth()]} ${at.getFullYear()}, ${twoDigits(at.getHours())}:${twoDigits(at.getMinutes())}`;

function localise() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    time.textContent = written(moment);
    time.title = moment.toString();
  }
}

localise();
document.addEventListener("htmx:afterSwap", localise);
