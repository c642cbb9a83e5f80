"""The console. `launch` starts it, `app` is the Textual application, and `panels` lists its views."""
