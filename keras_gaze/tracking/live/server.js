// Requests to the local server, which knows this tab by its ticket.

let ticket = "";

export async function ask(action, query = {}, body = null) {
  const address = `${action}?${new URLSearchParams({ ticket, ...query })}`;
  const response = await fetch(address, { method: "POST", body }).catch(() => {
    throw new Error("keras-gaze has stopped. Run `keras-gaze live` again.");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  ticket = reply.ticket ?? ticket;
  return reply;
}
