// Hermes Desktop: a sidebar entry, a button on the Kanban page and a palette command. Each opens
// Andon's page in the browser, because the page may be framed only by its own origin.
import * as sdk from "@hermes/plugin-sdk";
import { createElement, useEffect, useState } from "react";

const ROUTE = "/andon";
const NOT_RUNNING = "Andon is not running. It starts with the gateway; `hermes andon doctor` says what is wrong.";

/**
 * @typedef {{url?: string, show_sidebar_menu?: boolean, show_kanban_button?: boolean}} Place
 * @typedef {object} Context
 * @property {(path: string) => Promise<Place>} rest
 * @property {(contribution: object) => unknown} register
 * @property {{openExternal?: (url: string) => unknown}} [os]
 */

/**
 * @param {Context} ctx
 * @returns {Promise<Place>}
 */
const locate = (ctx) => ctx.rest("/locate").catch(() => ({}));

/** @param {Context} ctx */
async function open(ctx) {
  const { url } = await locate(ctx);
  if (!url) sdk.host.notify({ kind: "error", message: NOT_RUNNING });
  else if (ctx.os?.openExternal) ctx.os.openExternal(url);
  else window.open(url, "_blank", "noopener");
}

/** @param {{ctx: Context, label: string}} props */
function OpenButton({ ctx, label }) {
  return createElement(sdk.Button, { size: "sm", variant: "secondary", onClick: () => open(ctx) }, label);
}

/** @param {{ctx: Context}} props */
function Page({ ctx }) {
  useEffect(() => void open(ctx), [ctx]);
  return createElement(
    "div",
    { style: { padding: 24, display: "grid", gap: 12, justifyItems: "start" } },
    createElement("p", null, "Andon opens in your browser. To sign in, run `hermes andon open`."),
    createElement(OpenButton, { ctx, label: "Open Andon" }),
  );
}

/**
 * The header is shared by every page, and Desktop's router fires no event when it moves.
 * @param {{ctx: Context}} props
 */
function KanbanButton({ ctx }) {
  const [route, setRoute] = useState(location.hash);
  useEffect(() => {
    const timer = setInterval(() => setRoute(location.hash), 500);
    return () => clearInterval(timer);
  }, []);
  return /^#\/kanban($|[/?])/.test(route) ? createElement(OpenButton, { ctx, label: "Andon" }) : null;
}

export default {
  id: "andon",
  name: "Andon",
  /** @param {Context} ctx */
  register(ctx) {
    ctx.register({ id: "page", area: sdk.ROUTES_AREA, data: { path: ROUTE }, render: () => createElement(Page, { ctx }) });
    ctx.register({ id: "open", area: sdk.PALETTE_AREA, data: { id: "andon.open", label: "Andon", run: () => open(ctx) } });
    void locate(ctx).then(({ show_sidebar_menu = true, show_kanban_button = true }) => {
      if (show_sidebar_menu) {
        ctx.register({ id: "nav", area: sdk.SIDEBAR_NAV_AREA, data: { path: ROUTE, label: "Andon", codicon: "bell" } });
      }
      if (show_kanban_button && sdk.WORKSPACE_PAGE_HEADER_AREA) {
        ctx.register({ id: "kanban", area: sdk.WORKSPACE_PAGE_HEADER_AREA, render: () => createElement(KanbanButton, { ctx }) });
      }
    });
  },
};
