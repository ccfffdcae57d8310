//! Plans and states as text, JSON, Markdown and HTML.
