"""Following data as it changes. No surviving row ever changes sides."""
