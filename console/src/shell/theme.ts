const KEY = 'berth.theme';

export const THEMES = [
  { value: 'auto', label: 'Automatic' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
];

export const storedTheme = (): string => localStorage.getItem(KEY) ?? 'auto';

export function applyTheme(theme: string): void {
  localStorage.setItem(KEY, theme);
  document.documentElement.dataset.theme = theme;
}
