// Calls to the server, with the owner's token.

export const session = {
  get token() {
    return sessionStorage.getItem("qabot-token") ?? "";
  },
  set token(value) {
    sessionStorage.setItem("qabot-token", value);
  },
};

export class SignedOut extends Error {}

export async function api(path, body, method = body ? "POST" : "GET") {
  const bytes = String.fromCharCode(...new TextEncoder().encode(session.token)); // a header holds no other characters
  const headers = { Authorization: `Bearer ${bytes}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Is qabot serve still running?");
  });
  if (response.status === 401) {
    dispatchEvent(new Event("signedout"));
    throw new SignedOut("The token is not this server's.");
  }
  const content = await response.json().catch(() => null);
  if (!response.ok) throw new Error(content?.error?.message ?? `The server replied with status ${response.status}.`);
  return content;
}
