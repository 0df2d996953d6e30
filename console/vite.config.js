import { copyFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

const APIS = '^/(identity|placement|image|compute|network|baremetal|share|berth)/';

/** The server sends a file's `.gz` twin to whoever accepts it, and so compresses nothing itself. */
const precompress = {
  name: 'precompress',
  writeBundle({ dir }, files) {
    for (const [name, { code, source }] of Object.entries(files)) {
      if (/\.(js|css)$/.test(name)) writeFileSync(join(dir, `${name}.gz`), gzipSync(code ?? source, { level: 9 }));
    }
  },
};

/** Vite lists the licences of code alone, and the font's must travel with it too. */
const fontLicence = {
  name: 'font-licence',
  writeBundle({ dir }) {
    const licence = createRequire(import.meta.url).resolve('@fontsource-variable/inter/LICENSE');
    copyFileSync(licence, join(dir, 'assets/font-license.md'));
  },
};

export default defineConfig({
  root: import.meta.dirname,
  base: '/console/',
  plugins: [react(), precompress, fontLicence],
  logLevel: 'warn',
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: 'assets/licenses.md' },
  },
  server: { host: '127.0.0.1', proxy: { [APIS]: process.env.BERTH_URL ?? 'http://127.0.0.1:8770' } },
});
