// Small changes to JupyterLite's page. lite.py puts this script in it.

const NARROW = 700; // px

/**
 * JupyterLite knows a session by its file's name alone. A lesson and its exercises have one name,
 * so the second to open would get no kernel. The path that starts a session is always new.
 */
function tellSessionsApart({ serviceManager: { sessions } }) {
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...rest) => startNew({ ...options, name: options.path }, ...rest);
}

/** Open tabs are not stored, so it is the address that brings a notebook back after a reload. */
function keepNotebookInAddress({ shell }) {
  const update = () => {
    const path = shell.currentWidget?.context?.path;
    if (!path) return;
    history.replaceState(null, "", `?path=${encodeURIComponent(path).replaceAll("%2F", "/")}`);
  };
  shell.currentPathChanged.connect(update);
  update();
}

/** On a phone the list of files would cover the notebook. Its button at the side brings it back. */
function foldFileList({ shell, commands }) {
  shell.collapseLeft();
  // JupyterLite runs this command once it has opened the notebook that the address names.
  commands.commandExecuted.connect(async (_, { id, result }) => {
    if (id !== "docmanager:show-in-file-browser") return;
    await result;
    shell.collapseLeft();
  });
}

/** JupyterLite names a download by its whole path, so an upload would not replace the notebook. */
function downloadByName({ target }) {
  if (target.download) target.download = target.download.split("/").pop();
}

document.addEventListener("click", downloadByName, { capture: true });
// JupyterLite sends no event when it has made its application.
while (!window.jupyterapp) await new Promise((resolve) => setTimeout(resolve, 20));
tellSessionsApart(jupyterapp);
await jupyterapp.restored;
keepNotebookInAddress(jupyterapp);
if (innerWidth < NARROW) foldFileList(jupyterapp);
