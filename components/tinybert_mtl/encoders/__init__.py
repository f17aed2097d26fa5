"""Word pieces, windows, and the engines that turn them into token vectors."""
