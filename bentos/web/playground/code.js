// The card that shows the call as Python or curl.

import { ROOT } from "../shared/address.js";
import { $, fill, h } from "../shared/dom.js";
import { needsKey } from "../shared/key.js";
import { shortcuts } from "../shared/shortcuts.js";
import { toast } from "../shared/states.js";
import * as languages from "./snippets.js";

const STAND_IN_QUESTION = "What is this about?";

/** `call(verb)` gives the file's `name`, the `fields`, and for a sample an address to `save` it. */
export function codePanel(call) {
  const snippet = $("#snippet");
  const chosen = { verb: "prepare", language: "python" };

  function refresh() {
    const { name, fields, save } = call(chosen.verb);
    if (chosen.verb === "ask") fields.question ||= STAND_IN_QUESTION;
    const server = ROOT.href.replace(/\/$/, "");
    snippet.textContent = languages[chosen.language]({
      server,
      verb: chosen.verb,
      name,
      fields,
      needsKey,
    });
    const variables = [needsKey && "SHOKADO_API_KEY", fields.password && "FILE_PASSWORD"].filter(
      Boolean,
    );
    fill(
      $("#snippet-hint"),
      save && [h("a", { href: save, download: name }, "Save the sample"), " first. "],
      "Run it in the folder that holds the file",
      variables.length ? `, with ${variables.join(" and ")} set.` : ".",
    );
  }

  async function copy() {
    if (!snippet.offsetParent) return;
    try {
      await navigator.clipboard.writeText(snippet.textContent);
    } catch {
      // Over plain HTTP from another machine, a page has no clipboard API.
      getSelection().selectAllChildren(snippet);
      if (!document.execCommand("copy")) return toast("The code is selected: copy it by hand.");
    }
    toast("Copied");
  }

  for (const group of document.querySelectorAll("#code [data-choice]")) {
    for (const choice of group.children) {
      choice.addEventListener("click", () => {
        chosen[group.dataset.choice] = choice.value;
        for (const other of group.children) other.setAttribute("aria-pressed", other === choice);
        refresh();
      });
    }
  }
  $("#copy").addEventListener("click", copy);
  shortcuts({ c: ["Copy the call", copy] });
  return { refresh };
}
