import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/**
 * A stand-in for GitHub's API, with replies in the documented shapes, over a real bare repository. The real `gh` reaches
 * it through a socket (`http_unix_socket`), so no request can leave the machine.
 */
export class GitHubStandIn {
  readonly requests = [];
  readonly pulls = [];
  readonly permissions = { maintainer: "write", reader: "read" };
  /** The repositories that the person cannot push to. */
  readonly forked = new Set();
  /** Replies to give, in order, before any other. */
  readonly faults = [];
  #ids = 0;
  #server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://api.github.com");
    const call = {
      method: request.method,
      path: url.pathname,
      query: url.searchParams,
      body: JSON.parse((await text(request)) || "null"),
    };
    this.requests.push(call);
    const { status = 200, headers = {}, body } = this.faults.shift() ?? (await this.#answer(call));
    response.writeHead(status, {
      "content-type": typeof body === "string" ? "text/plain" : "application/json",
      ...headers,
    });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  });

  constructor(readonly world) {}

  async start() {
    const socket = join(this.world.root, "github.sock");
    await once(this.#server.listen(socket).unref(), "listening");
    this.world.folder(this.world.home).write({
      ".config/gh/config.yml": `version: "1"\nhttp_unix_socket: ${socket}\n`,
      ".config/gh/hosts.yml": "github.com:\n  user: tester\n  oauth_token: made-up-token\n",
    });
    return this;
  }

  /** Gives the project a GitHub remote, which git itself finds in a bare repository. */
  async host(project) {
    const name = `app-${++this.#ids}`;
    const bare = this.#bare(name);
    await bare.git("init", "-q", "--bare");
    await project.git("remote", "add", "origin", `https://github.com/acme/${name}.git`);
    await project.git("config", `url.${bare.path}.insteadOf`, `https://github.com/acme/${name}.git`);
    await project.git("push", "-q", "-u", "origin", "main");
    return bare;
  }

  pull(url) {
    return this.pulls.find((pull) => pull.html_url === url);
  }

  comment(pull, kind, login, body, more = {}) {
    pull[kind].push({
      id: ++this.#ids,
      user: { login, type: login.endsWith("[bot]") ? "Bot" : "User" },
      body,
      ...more,
    });
    pull.updated++;
  }

  async squash(pull) {
    const bare = this.#bare(pull.repository);
    pull.mergedHead = await this.#head(pull);
    pull.mergeCommit = await bare.git("commit-tree", `${pull.mergedHead}^{tree}`, "-p", "main", "-m", pull.title);
    await bare.git("update-ref", "refs/heads/main", pull.mergeCommit);
    pull.state = "MERGED";
  }

  #bare(name) {
    return this.world.folder(`remotes/${name}.git`);
  }

  #head(pull) {
    return pull.mergedHead ?? this.#bare(pull.repository).git("rev-parse", pull.head.split(":")[1]);
  }

  async #answer({ method, path, query, body }) {
    if (path === "/graphql") return { body: { data: await this.#statuses(body.query) } };
    const [, repository, rest] = path.match(/^\/repos\/acme\/([^/]+)(.*)$/);
    const route = `${method} ${rest.replace(/\/\d+/, "/N").replace(/collaborators\/[^/]+/, "collaborators/L")}`;
    const pull = this.pulls[Number(rest.match(/\d+/)?.[0]) - 1];
    const view = ({ number, html_url, title, body }) => ({ number, html_url, title, body });
    switch (route) {
      case "GET ":
        return { body: { allow_squash_merge: true } };
      case "GET /pulls":
        return { body: this.pulls.filter((one) => one.state === "OPEN" && one.head === query.get("head")).map(view) };
      case "POST /pulls": {
        const number = this.pulls.length + 1;
        const html_url = `https://github.com/acme/${repository}/pull/${number}`;
        this.pulls.push({
          ...body,
          repository,
          number,
          html_url,
          state: "OPEN",
          updated: 0,
          talk: [],
          reviews: [],
          onDiff: [],
          ci: {},
        });
        return { status: 201, body: view(this.pulls.at(-1)) };
      }
      case "PATCH /pulls/N":
        return { body: view(Object.assign(pull, body)) };
      case "PUT /pulls/N/merge":
        if (body.sha !== (await this.#head(pull)))
          return { status: 409, body: { message: "Head branch was modified." } };
        await this.squash(pull);
        return { body: { sha: pull.mergeCommit, merged: true, message: "Pull Request successfully merged" } };
      case "GET /issues/N/comments":
        return page(pull.talk, query);
      case "GET /pulls/N/reviews":
        return page(pull.reviews, query);
      case "GET /pulls/N/comments":
        return page(pull.onDiff, query);
      case "GET /actions/jobs/N/logs":
        return {
          body: "2026-01-01T00:00:00.0Z expected 2 to be 3\n2026-01-01T00:00:01.0Z ##[error]Exit code 1.\n2026-01-01T00:00:02.0Z Cleaning up\n",
        };
      case "GET /collaborators/L/permission": {
        if (this.forked.has(repository))
          return { status: 403, body: { message: "Must have push access to view collaborator permission." } };
        const permission = this.permissions[rest.split("/")[2]];
        return permission ? { body: { permission } } : { status: 404, body: { message: "Not Found" } };
      }
      default:
        return { status: 404, body: { message: "Not Found" } };
    }
  }

  async #statuses(query) {
    const data = {};
    for (const [, alias, number] of query.matchAll(/(\w+): repository\(.*?pullRequest\(number: (\d+)\)/g)) {
      const pull = this.pulls[number - 1];
      const head = await this.#head(pull);
      const state = pull.ci[head];
      const run = {
        name: "test",
        conclusion: state === "PENDING" ? null : state,
        summary: null,
        url: "https://github.com/acme/app/actions/runs/1/job/7",
      };
      const pullRequest = {
        state: pull.state,
        isDraft: false,
        mergeable: "MERGEABLE",
        headRefOid: head,
        updatedAt: new Date(pull.updated * 1000).toISOString(),
        mergeCommit: pull.mergeCommit ? { oid: pull.mergeCommit } : null,
        commits: { nodes: [{ commit: { statusCheckRollup: state ? { state, contexts: { nodes: [run] } } : null } }] },
      };
      data[alias] = { pullRequest };
    }
    return data;
  }
}

function page(items, query) {
  const [size, number] = [Number(query.get("per_page") ?? 30), Number(query.get("page") ?? 1)];
  const headers =
    items.length > size * number ? { link: `<https://api.github.com/x?page=${number + 1}>; rel="next"` } : {};
  return { headers, body: items.slice(size * (number - 1), size * number) };
}
