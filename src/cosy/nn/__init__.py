"""The torch modules. A *word* is the parser's unit and a *token* the encoder's."""
