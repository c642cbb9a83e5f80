about: Blue, yellow and vermilion, with no red against green
dark: true
background: "#14161b"
text: "#d5d9e0"
dim: "#8a92a0"
bar: "#262b35"
cursor: "#2f3a4d"
chart: "#626a78"
literal: "#b8bfd8"
past: "#cc79a7"
ok: "#56b4e9"
info: "#b4d9f0"
warning: "#f0e442"
critical: "#ff7f2a"
