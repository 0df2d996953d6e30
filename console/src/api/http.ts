/** Each service's root, and the microversion that the console was written for. */
const SERVICES = {
  identity: { root: '/identity/v3' },
  image: { root: '/image/v2' },
  network: { root: '/network/v2.0' },
  berth: { root: '/berth/v1' },
  placement: { root: '/placement', headers: { 'openstack-api-version': 'placement 1.39' } },
  compute: { root: '/compute/v2.1', headers: { 'openstack-api-version': 'compute 2.87' } },
  baremetal: { root: '/baremetal/v1', headers: { 'x-openstack-ironic-api-version': '1.111' } },
  share: { root: '/share/v2', headers: { 'x-openstack-manila-api-version': '2.72' } },
} as const;

export type Service = keyof typeof SERVICES;

/** An empty or absent value is left out. */
export type QueryValues = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

export interface Call {
  readonly service: Service;
  /** Below the service's root. Build it with `path` if it holds a name or an id. */
  readonly path: string;
  readonly query?: QueryValues;
  /** The default is POST with a body, and GET without. */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A template tag that keeps each value to one segment of the path. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export class ApiError extends Error {
  /** 0 if no answer came. */
  readonly status: number;
  readonly requestId: string | null;

  constructor(status: number, message: string, requestId: string | null = null) {
    super(message);
    this.status = status;
    this.requestId = requestId;
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Every service nests its message in another way, and Ironic's is JSON inside a string. */
function messageIn(value: unknown): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const { message, faultstring, detail, error_message: encoded } = value as Record<string, unknown>;
  const own = [message, faultstring, detail].find((each) => typeof each === 'string');
  const inner = typeof encoded === 'string' ? [parsed(encoded)] : Object.values(value);
  return own ?? inner.map(messageIn).find(Boolean);
}

function addressOf({ service, path: below, query = {} }: Call): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().flatMap((each) => (each === '' ? [] : [[name, String(each)]])),
  );
  return SERVICES[service].root + below + (pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : '');
}

/** Gives a reply of 2xx, and throws an `ApiError` for all else. */
export async function exchange(call: Call, token?: string, signal?: AbortSignal): Promise<Response> {
  const service = SERVICES[call.service];
  const hasBody = call.body !== undefined;
  const reply = await fetch(addressOf(call), {
    method: call.method ?? (hasBody ? 'POST' : 'GET'),
    headers: {
      accept: 'application/json',
      ...(hasBody && { 'content-type': 'application/json' }),
      ...(token !== undefined && { 'x-auth-token': token }),
      ...('headers' in service && service.headers),
      ...call.headers,
    },
    body: hasBody ? JSON.stringify(call.body) : null,
    cache: 'no-store',
    signal: signal ?? null,
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, 'Berth does not answer. Check that it is running.');
  });
  if (reply.ok) return reply;
  const message = messageIn(parsed(await reply.text())) ?? `The request failed with status ${reply.status}.`;
  throw new ApiError(reply.status, message, reply.headers.get('x-openstack-request-id'));
}

export const bodyOf = async <Body>(reply: Response): Promise<Body> => parsed(await reply.text()) as Body;
