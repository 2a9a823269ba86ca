"""The frontends of compilers and frameworks. The binary embeds them, and runs each in its tool's interpreter."""
