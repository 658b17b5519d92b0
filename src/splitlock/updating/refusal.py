class RefusedError(Exception):
    """An update that cannot be made soundly. It becomes a failed check."""

    def __init__(self, code: str, message: str, next_step: str) -> None:
        super().__init__(message)
        self.code, self.message, self.next_step = code, message, next_step


REDRAW = "Draw new splits with `splitlock create --force`, and treat earlier results as not comparable."
