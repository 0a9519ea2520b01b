"""Made-up odometry for a virtual board, written from the protocol page."""

from raydrive.hil.protocol import AskOdometry, Decoder, Odometry, Scan, encode


def with_odometry(server, lost=(), deaf=0):
    """x gains 0.1 m a period. The frames numbered in `lost` never arrive, and nor do the first `deaf` requests."""
    board, inward, asked, sent = server.board, Decoder(), [], []
    receive, step = board.receive, board.step

    def added(data):
        wire = b""
        for message in Decoder().feed(data):
            if isinstance(message, Scan) and asked[deaf:][-1:] == [message.session]:
                sent.append(Odometry.of(message.session, message.seq, (board.steps / 10, -0.5, 1), (0.25, -0.75)))
                wire += encode(sent[-1]) * (len(sent) not in lost)
            wire += b"" if isinstance(message, Odometry) else encode(message)
        return wire

    def hear(data, now):
        asked.extend(message.session for message in inward.feed(data) if isinstance(message, AskOdometry))
        return added(receive(data, now))

    board.receive = hear
    if not board.info.lockstep:
        board.step = lambda now: added(step(now))
    return server
