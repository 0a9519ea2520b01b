"""rosbags' reader of ROS 1 bags, without the index of every message that it would hold in memory."""

from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterator

from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import ChunkInfo, IndexData, Reader


class Ros1Reader(Reader):
    """It reads each chunk's index when it comes to that chunk."""

    def open(self) -> None:
        super().open()
        counts = Counter[int]()
        for chunk in self.chunk_infos:
            counts.update(chunk.connection_counts)
        self.connections = [each._replace(msgcount=counts[each.id]) for each in self.connections]

    def read_index_data(self, pos: int, indexes: dict[int, list[IndexData]]) -> None:
        """`open` calls this for the whole bag."""

    def messages(
        self, connections: Collection[Connection] = (), start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Connection, int, bytes], None, None]:
        assert self.bio
        for chunks in self._overlapping({each.id for each in connections}):
            indexes: dict[int, list[IndexData]] = defaultdict(list)
            for chunk in chunks:
                self.bio.seek(chunk.pos)
                self.read_chunk()
                for _ in chunk.connection_counts:
                    super().read_index_data(chunk.pos, indexes)
            self.indexes = {each.id: sorted(indexes[each.id]) for each in connections}
            yield from super().messages(connections, start, stop)

    def _overlapping(self, wanted: set[int]) -> Iterator[list[ChunkInfo]]:
        """The chunks in order of time. Those of a bag that a script wrote topic by topic must be read together."""
        group: list[ChunkInfo] = []
        ends = 0
        for chunk in sorted(self.chunk_infos, key=lambda chunk: chunk.start_time):
            if wanted & chunk.connection_counts.keys():
                if group and chunk.start_time + 1 >= ends:  # An end is one past the last message.
                    yield group
                    group = []
                group.append(chunk)
                ends = max(ends, chunk.end_time)
        yield group
