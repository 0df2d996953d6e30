import type { Readable } from 'node:stream';
import type { Finding } from '../../audit/index.ts';
import type { Api, Caller } from '../../http/index.ts';
import type { ReadTx, WriteTx } from '../../store/index.ts';

/** What other services need to know of an image. */
export interface ImageSummary {
  readonly id: string;
  readonly name: string | null;
  readonly status: string;
  readonly diskFormat: string | null;
  readonly containerFormat: string | null;
  readonly minRamMb: number;
  readonly minDiskGb: number;
  /** These three are set once the image has data. */
  readonly bytes: number | null;
  readonly virtualBytes: number | null;
  readonly sha512: string | null;
  readonly properties: Readonly<Record<string, string>>;
}

/** Images that carry a disk from one host to another. They belong to no project, and only admins see them. */
export interface TemporaryImages {
  /** Safe to repeat. */
  reserveTemporary(tx: WriteTx, id: string, name: string): Promise<void>;
  /** Replaces whatever the image held. */
  fillTemporary(id: string, data: { format: string; size: number | undefined; body: Readable }): Promise<void>;
  findTemporary(tx: ReadTx, id: string): Promise<ImageSummary | undefined>;
  /** Safe to repeat. The data goes soon after the commit. */
  discardTemporary(tx: WriteTx, id: string): Promise<void>;
  temporaryIds(tx: ReadTx): Promise<string[]>;
}

/** Another cloud's image, without its data. */
export interface CopiedImage extends Pick<ImageSummary, 'id' | 'name' | 'minRamMb' | 'minDiskGb' | 'properties'> {
  readonly diskFormat: string;
}

export interface Images extends TemporaryImages {
  readonly api: Api;
  /** Gives nothing if there is no such image, or if the caller may not see it. */
  findVisible(caller: Caller, id: string): Promise<ImageSummary | undefined>;
  /** Checks no policy. Rejects with a 404 refusal if the image has no data. */
  openData(id: string): Promise<Readable>;
  /** Makes each a public image whose data is a line of text, which only a simulated host can boot. Safe to repeat. */
  adoptImages(images: readonly CopiedImage[]): Promise<void>;
  audit(): Promise<Finding[]>;
  stop(): Promise<void>;
}
