// On the page of the whole host, picks out the lines of the project that is chosen.

function markChosen() {
  const chosen = document.querySelector(".projects :checked")?.value;
  for (const line of document.querySelectorAll(".marked .line")) {
    line.classList.toggle("chosen", line.dataset.project === chosen);
  }
}

addEventListener("change", markChosen);
addEventListener("pageshow", markChosen); // after Back, the browser restores the choice
