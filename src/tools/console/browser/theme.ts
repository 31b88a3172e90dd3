const THEME_KEY = "cupel-theme";
const THEMES: readonly string[] = ["system", "light", "dark"];

/** The button goes round the themes, and the browser remembers the choice. */
export function attachTheme(button: HTMLElement): void {
  let theme = THEMES.find((name) => name === localStorage.getItem(THEME_KEY)) ?? "system";
  const apply = (): void => {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  button.addEventListener("click", () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length] ?? "system";
    localStorage.setItem(THEME_KEY, theme);
    apply();
  });
  apply();
}
