import numpy as np

import radiopose
from radiopose.formats.log import read_takes
from radiopose.sensors.collector import Collector
from radiopose.sensors.virtual import VirtualNodes, virtual_site
from tests.sensors.nodes_on_paper import assert_log_gives


def test_from_virtual_nodes_through_udp_and_the_log_to_poses(tiny_takes, tiny_model, tmp_path):
    take = next(take for take in radiopose.load_data(tiny_takes / "train") if take.activity == "open_door")
    site, log, frames = virtual_site(take), tmp_path / "log.mcap", []
    with (
        Collector(site, "127.0.0.1:0", log=log) as collector,
        VirtualNodes(site, take, collector.address, loop=False) as nodes,
    ):
        while not nodes.wait(0) or np.isfinite(frames[-1].rssi).any():
            frames += collector.poll()
    assert_log_gives(frames, log)

    (recording,) = read_takes(log)
    model = radiopose.Estimator.load(tiny_model)
    poses, live = model.predict(recording), model.fork(frames[0].links, frames[0].subcarriers)
    stepped = [
        live.step(csi=csi, rssi=rssi) for one in frames for csi, rssi in zip(one.csi, one.rssi, strict=True)
    ]
    np.testing.assert_allclose([pose.keypoints for pose in stepped[: len(poses)]], poses.keypoints, atol=0.05)

    # A busy machine may make a few datagrams late. Those aside, the network changes nothing.
    columns = [recording.links.index(link) for link in take.links]
    arrived = np.isfinite(recording.rssi[:, columns])
    sent = take.cut(0, len(recording))
    sent.csi, sent.rssi = np.where(arrived[..., None], sent.csi, np.nan), np.where(arrived, sent.rssi, np.nan)
    assert arrived.sum() > 0.8 * np.isfinite(take.rssi).sum()
    np.testing.assert_array_equal(recording.csi[:, columns][arrived], sent.csi[arrived])
    np.testing.assert_allclose(poses.keypoints, model.predict(sent).keypoints, atol=0.05)
    assert poses.synthetic and (poses.status[30:] == "person").mean() > 0.8
