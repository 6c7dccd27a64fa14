// Runs before the first paint, so that a chosen theme never flashes the other.
if (localStorage.standfastTheme) document.documentElement.dataset.theme = localStorage.standfastTheme;
