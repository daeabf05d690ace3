//! Reading files that may come from anyone, and the file operations that differ by platform.
//!
//! A name in a cloned repository or a copied folder may lead to a named pipe, which blocks for ever, or to
//! a device such as `/dev/zero`, which never ends. The readers here accept only regular files, up to a size.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use cap_std::fs::{Dir, OpenOptions};

/// A path at which nothing can be found, and at which whatever is written is discarded.
pub(super) const NULL_DEVICE: &str = "/dev/null";

/// With these flags, opening a named pipe does not wait for its other end, and opening a terminal does not
/// make it ours. They change nothing for a regular file.
#[cfg(unix)]
const WITHOUT_WAITING: i32 =
    rustix::fs::OFlags::NONBLOCK.union(rustix::fs::OFlags::NOCTTY).bits().cast_signed();

/// How long a named pipe may be without a writer.
const WRITER_TIMEOUT: Duration = Duration::from_secs(5);

/// Reads the regular file at `path`. A file of over `max_bytes` fails with [`ErrorKind::FileTooLarge`].
pub(crate) fn read_regular(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    read_opened(open_without_waiting(path)?, max_bytes)
}

/// Like [`read_regular`], for a `path` that must not lead out of `parent`.
pub(crate) fn read_regular_in(parent: &Dir, path: impl AsRef<Path>, max_bytes: u64) -> io::Result<Vec<u8>> {
    read_opened(open_without_waiting_in(parent, path.as_ref(), OpenOptions::new().read(true))?, max_bytes)
}

/// Opens the regular file at `path` for reading, for a caller that reads it in parts.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    let file = open_without_waiting(path)?;
    regular_size(&file).map(|_| file)
}

/// Like [`open_regular`] with any `options`, for a `path` that must not lead out of `parent`.
pub(crate) fn open_regular_in(
    parent: &Dir,
    path: impl AsRef<Path>,
    options: &OpenOptions,
) -> io::Result<File> {
    let file = open_without_waiting_in(parent, path.as_ref(), options)?;
    regular_size(&file).map(|_| file)
}

/// Reads a file that the user has named. It may also be a pipe from a program of theirs, as in `<(command)`.
pub(crate) fn read_file_or_pipe(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    if path.is_file() {
        return read_regular(path, max_bytes);
    }
    // Opening a named pipe waits for its writer, and only another thread can be given up on.
    let (path, (sender, opened)) = (path.to_owned(), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(File::open(path)));
    let no_writer = |_| io::Error::new(ErrorKind::TimedOut, "it is a pipe that nothing writes to");
    read_at_most(opened.recv_timeout(WRITER_TIMEOUT).map_err(no_writer)??, max_bytes)
}

/// Reads to the end of `reader`, which may be a pipe. It fails as [`read_regular`] does past `max_bytes`.
pub(crate) fn read_at_most(reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    read_into(Vec::new(), reader, max_bytes)
}

/// Whether `path` leads to a named pipe.
pub(crate) fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type()));
    #[cfg(not(unix))]
    path.starts_with(r"\\.\pipe")
}

fn open_without_waiting(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, WITHOUT_WAITING);
    options.read(true).open(path)
}

fn open_without_waiting_in(parent: &Dir, path: &Path, options: &OpenOptions) -> io::Result<File> {
    let options = &mut options.clone();
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::custom_flags(options, WITHOUT_WAITING);
    parent.open_with(path, options).map(cap_std::fs::File::into_std)
}

/// This asks the open file and not its path, since the path could lead elsewhere a moment later.
fn regular_size(file: &File) -> io::Result<u64> {
    match file.metadata()? {
        found if found.is_file() => Ok(found.len()),
        found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::new(ErrorKind::InvalidInput, "it is not an ordinary file")),
    }
}

fn read_opened(file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let size = regular_size(&file)?;
    if size > max_bytes {
        return Err(too_large(max_bytes));
    }
    // Stopping at the known size saves a system call. The system's virtual files have content, but no size.
    let bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
    read_into(bytes, file.take(if size == 0 { u64::MAX } else { size }), max_bytes)
}

fn read_into(mut bytes: Vec<u8>, reader: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let length = reader.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    if length as u64 > max_bytes { Err(too_large(max_bytes)) } else { Ok(bytes) }
}

fn too_large(max_bytes: u64) -> io::Error {
    let limit = match max_bytes >> 20 {
        0 => format!("{} KiB", max_bytes >> 10),
        mebibytes => format!("{mebibytes} MiB"),
    };
    io::Error::new(ErrorKind::FileTooLarge, format!("it is over {limit}"))
}

/// Waits until the names of the files in `folder` are on the disk. Syncing a file does not do that.
/// Only Unix can open a folder to sync it; elsewhere this does nothing.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Like [`sync_folder`], for a `folder` that must not lead out of `parent`.
pub(crate) fn sync_folder_in(parent: &Dir, folder: &Path) -> io::Result<()> {
    if cfg!(unix) { parent.open(folder)?.sync_all() } else { Ok(()) }
}

/// Lets only this user enter `folder`. On a platform without Unix permissions this does nothing.
pub(crate) fn restrict_to_owner(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    #[cfg(not(unix))]
    let _ = folder;
    Ok(())
}

/// Creates the file at `path` and locks it. Returns `None` if another process holds the lock. The
/// lock is released when the file is dropped, or when this process ends in any way.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::create(path)?;
    Ok(file.try_lock().is_ok().then_some(file))
}

/// The path that another program wrote as `bytes`. On Unix they need not be UTF-8.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> std::path::PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Removes `folder` as far as it can. Folders in it may be read-only, as those of Go's cache are.
pub(crate) fn remove_tree(folder: &Path) {
    if std::fs::remove_dir_all(folder).is_err() && folder.exists() {
        let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
            let _ = restrict_to_owner(entry.path());
        }
        let _ = std::fs::remove_dir_all(folder);
    }
}

/// Creates a symbolic link at `link` that leads to `target`.
pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    std::os::windows::fs::symlink_file(target, link)
}

/// Lets this process open as many files as the system allows. The usual default on Unix is 1,024.
pub(crate) fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}

/// How many files this process may have open.
pub(crate) fn open_file_limit() -> u64 {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return limit;
    }
    u64::MAX
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_within_the_limit_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::write(path("fits"), [b'a'; 1024]).unwrap();
        std::fs::write(path("large"), [b'a'; 1025]).unwrap();
        std::os::unix::fs::symlink("fits", path("link")).unwrap();
        std::os::unix::fs::symlink("/dev/zero", path("endless")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(path("pipe")).status().unwrap().success());
        let dir = Dir::open_ambient_dir(folder.path(), cap_std::ambient_authority()).unwrap();

        let outcome = |read: io::Result<Vec<u8>>| read.map(|bytes| bytes.len()).map_err(|error| error.kind());
        for (name, expected) in [
            ("fits", Ok(1024)),
            ("link", Ok(1024)),
            ("large", Err(ErrorKind::FileTooLarge)),
            ("pipe", Err(ErrorKind::InvalidInput)),
            (".", Err(ErrorKind::IsADirectory)),
        ] {
            assert_eq!(outcome(read_regular(&path(name), 1024)), expected, "{name}");
            assert_eq!(outcome(read_regular_in(&dir, name, 1024)), expected, "{name}");
        }
        assert_eq!(outcome(read_regular(&path("endless"), 1024)), Err(ErrorKind::InvalidInput));
        assert!(open_regular(&path("pipe")).is_err());
        assert!(open_regular_in(&dir, "pipe", OpenOptions::new().read(true).write(true)).is_err());
        assert_eq!(read_at_most(io::repeat(0), 1024).unwrap_err().to_string(), "it is over 1 KiB");

        let pipe = path("pipe");
        std::thread::spawn(move || std::fs::write(pipe, "piped"));
        assert_eq!(read_file_or_pipe(&path("pipe"), 1024).unwrap(), b"piped");
        assert_eq!(outcome(read_file_or_pipe(&path("endless"), 1024)), Err(ErrorKind::FileTooLarge));
    }
}
