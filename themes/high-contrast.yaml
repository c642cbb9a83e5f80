about: White on black, with nothing faint
dark: true
background: "#000000"
text: "#ffffff"
dim: "#d0d0d0"
bar: "#303030"
cursor: "#00307a"
chart: "#bcbcbc"
literal: "#d7d7ff"
past: "#ffafff"
ok: "#5fff87"
info: "#87e7ff"
warning: "#ffff00"
critical: "#ff9090"
