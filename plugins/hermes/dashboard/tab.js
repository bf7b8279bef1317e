// The tab in Hermes' web dashboard: a frame round Andon's own page, which api.py passes through.
(() => {
  /** @type {any} Hermes' globals have no published types. */
  const hermes = window;
  const { createElement } = hermes.__HERMES_PLUGIN_SDK__.React;

  function Tab() {
    return createElement("iframe", {
      title: "Andon",
      src: `${hermes.__HERMES_BASE_PATH__ ?? ""}/andon-page/`,
      style: { width: "100%", height: "calc(100dvh - 7rem)", border: 0, background: "Canvas" },
    });
  }

  hermes.__HERMES_PLUGINS__.register("andon", Tab);
})();
