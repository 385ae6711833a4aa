# Release files, and then os, os_family, osfullname, osrelease, oscodename and osfinger.
ubuntu:
  os-release: [NAME="Ubuntu", VERSION_ID="22.04", VERSION="22.04.3 LTS (Jammy Jellyfish)", VERSION_CODENAME=jammy, ID=ubuntu, ID_LIKE=debian]
  lsb-release: [DISTRIB_ID=Ubuntu, DISTRIB_RELEASE=22.04, DISTRIB_CODENAME=jammy, DISTRIB_DESCRIPTION="Ubuntu 22.04.3 LTS"]
debian-testing:
  os-release: [PRETTY_NAME="Debian GNU/Linux trixie/sid", NAME="Debian GNU/Linux", VERSION_CODENAME=trixie, ID=debian]
mint:
  os-release: [NAME="Linux Mint", VERSION="21.2 (Victoria)", ID=linuxmint, ID_LIKE="ubuntu debian", VERSION_ID="21.2", VERSION_CODENAME=victoria]
pop:
  os-release: [NAME="Pop!_OS", ID=pop, ID_LIKE="ubuntu debian", VERSION_ID="22.04", VERSION_CODENAME=jammy]
raspbian:
  os-release: [NAME="Raspbian GNU/Linux", VERSION_ID="11", VERSION="11 (bullseye)", VERSION_CODENAME=bullseye, ID=raspbian, ID_LIKE=debian]
kali:
  os-release: [PRETTY_NAME="Kali GNU/Linux Rolling", NAME="Kali GNU/Linux", VERSION_ID="2023.3", VERSION_CODENAME=kali-rolling, ID=kali, ID_LIKE=debian]
devuan:
  os-release: [NAME="Devuan GNU/Linux", VERSION_ID="5", VERSION="5 (daedalus)", VERSION_CODENAME="daedalus", ID=devuan, ID_LIKE=debian]
rhel:
  os-release: [NAME="Red Hat Enterprise Linux", VERSION="9.2 (Plow)", ID="rhel", ID_LIKE="fedora", VERSION_ID="9.2", PRETTY_NAME="Red Hat Enterprise Linux 9.2 (Plow)"]
rocky:
  os-release: [NAME="Rocky Linux", VERSION="9.2 (Blue Onyx)", ID="rocky", ID_LIKE="rhel centos fedora", VERSION_ID="9.2"]
alma:
  os-release: [NAME="AlmaLinux", VERSION="8.8 (Sapphire Caracal)", ID="almalinux", ID_LIKE="rhel centos fedora", VERSION_ID="8.8"]
centos-7:
  os-release: [NAME="CentOS Linux", VERSION="7 (Core)", ID="centos", ID_LIKE="rhel fedora", VERSION_ID="7", PRETTY_NAME="CentOS Linux 7 (Core)"]
  redhat-release: [CentOS Linux release 7.9.2009 (Core)]
centos-stream:
  os-release: [NAME="CentOS Stream", VERSION="9", ID="centos", ID_LIKE="rhel fedora", VERSION_ID="9", PRETTY_NAME="CentOS Stream 9"]
fedora:
  os-release: [NAME="Fedora Linux", VERSION="38 (Server Edition)", ID=fedora, VERSION_ID=38, VERSION_CODENAME="", PRETTY_NAME="Fedora Linux 38 (Server Edition)"]
oracle:
  os-release: [NAME="Oracle Linux Server", VERSION="8.8", ID="ol", ID_LIKE="fedora", VERSION_ID="8.8", PRETTY_NAME="Oracle Linux Server 8.8"]
amazon:
  os-release: [NAME="Amazon Linux", VERSION="2023", ID="amzn", ID_LIKE="fedora", VERSION_ID="2023", PRETTY_NAME="Amazon Linux 2023"]
photon:
  os-release: [NAME="VMware Photon OS", VERSION="5.0", ID=photon, VERSION_ID=5.0, PRETTY_NAME="VMware Photon OS/Linux"]
leap:
  os-release: [NAME="openSUSE Leap", VERSION="15.5", ID="opensuse-leap", ID_LIKE="suse opensuse", VERSION_ID="15.5", PRETTY_NAME="openSUSE Leap 15.5", 'CPE_NAME="cpe:/o:opensuse:leap:15.5"']
tumbleweed:
  os-release: [NAME="openSUSE Tumbleweed", ID="opensuse-tumbleweed", ID_LIKE="opensuse suse", VERSION_ID="20231001", PRETTY_NAME="openSUSE Tumbleweed", 'CPE_NAME="cpe:2.3:o:opensuse:tumbleweed:20231001:*:*:*:*:*:*:*"']
sles:
  os-release: [NAME="SLES", VERSION="15-SP5", VERSION_ID="15.5", PRETTY_NAME="SUSE Linux Enterprise Server 15 SP5", ID="sles", ID_LIKE="suse", 'CPE_NAME="cpe:/o:suse:sles:15:sp5"']
alpine:
  os-release: [NAME="Alpine Linux", ID=alpine, VERSION_ID=3.18.4, PRETTY_NAME="Alpine Linux v3.18"]
arch:
  os-release: [NAME="Arch Linux", PRETTY_NAME="Arch Linux", ID=arch, BUILD_ID=rolling]
manjaro:
  os-release: [NAME="Manjaro Linux", PRETTY_NAME="Manjaro Linux", ID=manjaro, ID_LIKE=arch]
  lsb-release: [DISTRIB_ID="ManjaroLinux", DISTRIB_RELEASE="23.0.2", DISTRIB_CODENAME="Uranos"]
gentoo:
  os-release: [NAME=Gentoo, ID=gentoo, PRETTY_NAME="Gentoo Linux", VERSION_ID="2.14"]
