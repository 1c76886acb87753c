from halfseen.formats.reading import visible_files


def test_linked_folders_are_followed_once(tmp_path):
    for name in ("videos/real/a.mp4", "disk/b.mp4", "beside.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"videos/alias": "videos/real", "videos/more": "disk", "disk/back": "videos", "videos/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert visible_files(tmp_path / "videos") == [tmp_path / "videos/more/b.mp4", tmp_path / "videos/real/a.mp4"]
