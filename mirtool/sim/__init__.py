"""Run a function lane by lane. Nothing here uses the analyses, so that it can check them."""
