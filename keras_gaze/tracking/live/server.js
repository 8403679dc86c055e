// Requests to the local server, which knows this tab by its ticket.

let ticket = "";

export async function ask(action, query = {}, body = null) {
  const address = `${action}?${new URLSearchParams({ ticket, ...query })}`;
  const reply = await fetch(address, { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: "keras-gaze has stopped. Run `keras-gaze live` again." }));
  if (reply.error) throw new Error(reply.error);
  ticket = reply.ticket ?? ticket;
  return reply;
}
