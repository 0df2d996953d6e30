import { DOMImplementation, DOMParser, XMLSerializer, onErrorStopParsing, type Element } from '@xmldom/xmldom';

export interface XmlNode {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | number>>;
  /** A string is text. What is false or undefined is left out. */
  readonly children: readonly (XmlNode | string | false | undefined)[];
}

export const element = (
  name: string,
  attributes: XmlNode['attributes'] = {},
  ...children: XmlNode['children']
): XmlNode => ({ name, attributes, children });

export function writeXml(root: XmlNode): string {
  const document = new DOMImplementation().createDocument(null, '');
  function build({ name, attributes, children }: XmlNode): Element {
    const built = document.createElement(name);
    for (const [key, value] of Object.entries(attributes)) built.setAttribute(key, String(value));
    for (const child of children) {
      if (child) built.appendChild(typeof child === 'string' ? document.createTextNode(child) : build(child));
    }
    return built;
  }
  return new XMLSerializer().serializeToString(build(root));
}

export const parseXml = (text: string): Element =>
  new DOMParser({ onError: onErrorStopParsing }).parseFromString(text, 'text/xml').documentElement as Element;

/** The elements at a path of names below `from`, such as `devices/disk`. */
export const elementsAt = (from: Element, path: string): Element[] =>
  path
    .split('/')
    .reduce((found, name) => found.flatMap(({ children }) => [...children].filter((c) => c.tagName === name)), [from]);

export const textsAt = (from: Element, path: string): string[] =>
  elementsAt(from, path).map(({ textContent }) => textContent?.trim() ?? '');
