about: Light text on a dark background
dark: true
background: "#14161b"
text: "#d5d9e0"
dim: "#8a92a0"
bar: "#262b35"
cursor: "#2f3a4d"
chart: "#53627d"
literal: "#9db4d8"
past: "#b9a0f0"
ok: "#7fc98f"
info: "#7db7e8"
warning: "#e8b85c"
critical: "#ff7a78"
